"""The syntax of the programs that use x264."""
