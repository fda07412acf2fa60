from seenit.cli.app import main

main()
