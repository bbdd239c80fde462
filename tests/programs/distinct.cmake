test_program(distinct distinct.c)
