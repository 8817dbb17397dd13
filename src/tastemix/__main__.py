from tastemix.cli import main

main()
