test_program(staller staller.c)
