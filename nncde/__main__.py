from nncde.cli.app import main

main()
