tinct_add_test(syntax SOURCES syntax.c LIBRARIES tinct_syntax Threads::Threads)
