test_program(churn churn.c)
test_program(changing changing.c)
target_link_libraries(changing ${CMAKE_DL_LIBS})
