"""What each op means: check the arguments, write a plan, run kernels. One family a file."""
