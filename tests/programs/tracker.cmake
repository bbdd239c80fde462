test_program(churn churn.c)
