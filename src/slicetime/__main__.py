from slicetime.cli import main

main()
