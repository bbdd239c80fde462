/* The three real programs that the tests and the benchmark share. They run in the scratch. */
#ifndef TESTS_SUPPORT_WORKLOADS_H
#define TESTS_SUPPORT_WORKLOADS_H

#include "process.h"

#define PYTHON_WORKLOAD WORDS("/usr/bin/python3", "mix.py", "40")
#define SQLITE_WORKLOAD WORDS("sqlite3", ":memory:", ".read load.sql")
#define CLANG_WORKLOAD WORDS("clang++", "-std=c++17", "-O2", "-c", "heavy.cpp", "-o", "/dev/null")

#endif
