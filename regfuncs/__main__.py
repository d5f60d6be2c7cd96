from regfuncs.cli import main

main()
