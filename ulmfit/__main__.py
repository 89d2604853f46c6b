from ulmfit.cli import main

main()
