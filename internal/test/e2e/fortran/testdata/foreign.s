/* Thread-locals of an Ada unit, with types that are unknown, damaged, or unlike C's. */
	.section .tdata,"awT",%progbits
	.balign 4
	.irp name, plain, unknown, cyclic, dangling, ranged, from_one, strided, unbounded, packed, mixed
	.globl \name
	.type \name, %object
	.endr
	.macro define name, values:vararg
\name:	.4byte \values
	.size \name, . - \name
	.endm
	define plain, 42
	define unknown, 1
	define cyclic, 2
	define dangling, 3
	define ranged, 4
	define from_one, 1, 2, 3
	define strided, 1, 0, 2, 0
	define unbounded, 1, 2
	define packed, 0x21
	define mixed, 5, 6

	.section .debug_abbrev,"",%progbits
.Labbreviations:
	.byte 1, 0x11, 1, 0x13, 0x0b, 0, 0                         /* unit: language */
	.byte 2, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x3f, 0x19, 0, 0 /* variable: name, type, external */
	.byte 3, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0 /* base: name, size, encoding */
	.byte 4, 0x20, 0, 0x49, 0x13, 0, 0                         /* set: type */
	.byte 5, 0x26, 0, 0x49, 0x13, 0, 0                         /* const: type */
	.byte 6, 0x01, 1, 0x49, 0x13, 0, 0                         /* array: type */
	.byte 7, 0x21, 0, 0x49, 0x13, 0x2f, 0x0b, 0, 0             /* subrange: type, upper */
	.byte 8, 0x21, 0, 0x2f, 0x0b, 0x51, 0x0b, 0, 0             /* subrange: upper, byte stride */
	.byte 9, 0x21, 0, 0x22, 0x18, 0x2f, 0x0b, 0, 0             /* subrange: computed lower, upper */
	.byte 10, 0x21, 0, 0x2f, 0x0b, 0x2e, 0x0b, 0, 0            /* subrange: upper, bit stride */
	.byte 11, 0x13, 1, 0x0b, 0x0b, 0, 0                        /* struct: size */
	.byte 12, 0x0d, 0, 0x03, 0x08, 0x49, 0x13, 0x38, 0x0b, 0, 0 /* member: name, type, offset */
	.byte 0

	.macro refer code, type
	.byte \code
	.4byte \type - .Lunit
	.endm
	.macro named code, name, type
	.byte \code
	.asciz "\name"
	.4byte \type - .Lunit
	.endm
	.section .debug_info,"",%progbits
.Lunit:	.4byte .Lend - .Lunit - 4
	.2byte 4
	.4byte .Labbreviations
	.byte 8, 1, 0x0d
.Lplain: .byte 3
	.asciz "integer"
	.byte 4, 5
.Lunknown: refer 4, .Lplain
.Lcyclic: refer 5, .Lcyclic
.Ldangling: refer 5, .Lend+0x100000
.Lranged: refer 7, .Lplain
	.byte 9
.Lfrom_one: refer 6, .Lplain
	refer 7, .Lplain
	.byte 3, 0
.Lstrided: refer 6, .Lplain
	.byte 8, 2, 8, 0
.Lunbounded: refer 6, .Lplain
	.byte 9, 2, 0x91, 0, 7, 0
.Lpacked: refer 6, .Lplain
	.byte 10, 2, 4, 0
.Lmixed: .byte 11, 8
	named 12, bad, .Lcyclic
	.byte 0
	named 12, good, .Lplain
	.byte 4, 0
	.irp name, plain, unknown, cyclic, dangling, ranged, from_one, strided, unbounded, packed, mixed
	named 2, \name, .L\name
	.endr
	.byte 0
.Lend:
	.section .note.GNU-stack,"",%progbits
