# Go's tables for two functions, in the form of release VERSION (18 or 20). The smallest real ones
# are a thousand times as large, which would leave a fuzzer few bytes that matter.
    .text
text:
    .fill 32, 1, 0x90

    .section .gopclntab, "a"
table:
    .long 0xfffffff0 + (VERSION - 18) / 2
    .byte 0, 0, 1, 8
    .quad 2, 1, text, names - table, units - table, files - table, values - table, list - table
names:
    .byte 0
outer:
    .asciz "main.outer"
inner:
    .asciz "main.inner"
units:
    .long 0
files:
    .asciz "main.go"
values:
    .byte 0
depths:
    .byte 2, 4, 48, 12, 0
constant:
    .byte 2, 16, 0
lines:
    .byte 20, 8, 4, 8, 0
inlined:
    .byte 0, 4, 2, 4, 1, 8, 0
list:
    .long 0, first - list, 16, second - list, 32

    .macro function start, flags
    .long \start, outer - names, 0, 0, depths - values, constant - values, lines - values, 3, 0
    .fill (VERSION - 18) / 2, 4, 0
    .byte 0, \flags, 0, 4
    .long 0, 0, inlined - values, -1, -1, -1, 0
    .endm
first:
    function 0, 0
second:
    function 16, 1
tree:
    .fill 3 - (VERSION - 18), 4, 0
    .long inner - names, 1, 0

    .section .noptrdata, "aw"
    .quad table, names
    .fill 20, 8, 0
    .quad text
    .fill 15, 8, 0
    .quad tree
