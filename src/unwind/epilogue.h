/*
 * Finds a rule for code without an unwind table, such as hand-written assembly and the C
 * runtime's _init, by following its instructions to a return and adding up what they do to the
 * stack.
 */
#ifndef PFL_UNWIND_EPILOGUE_H
#define PFL_UNWIND_EPILOGUE_H

#include "binary/binary.h"
#include "unwind/rule.h"

/* `address` starts an instruction; `after_call` says that a call returns there. */
struct pfl_rule pfl_epilogue_rule(const struct pfl_binary *binary, uint64_t address,
                                  bool after_call);

/* The same in a copy of generated code. */
struct pfl_rule pfl_epilogue_rule_in(const struct pfl_arch *arch, struct pfl_code code,
                                     bool after_call);

#endif
