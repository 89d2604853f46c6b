"""Quicker ways to compute what torch already can. Each is tested against the plain way.

A reader who wants to learn the method can skip this folder. docs/performance.md says why each one is here.
"""
