from tokwright.cli import main

main()
