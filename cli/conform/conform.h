/* `tinct conform`: checks a plugin against the ABI and the IR. */
#ifndef TINCT_CONFORM_H
#define TINCT_CONFORM_H

/* argv[0] is the command's name. Returns the exit status. */
int conform_main(int argc, char **argv);

#endif
