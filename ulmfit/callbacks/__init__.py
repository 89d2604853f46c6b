"""What steers a learner while it trains."""
