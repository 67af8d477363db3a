from outsample.cli import main

main()
