test_program(swarm swarm.c)
