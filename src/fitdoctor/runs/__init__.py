"""What the commands do, on files and run folders."""
