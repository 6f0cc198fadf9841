// Jumps into libSystem, and their addresses for xnu_darwin.go. The text suits both architectures.

#include "textflag.h"

TEXT sysctlJump<>(SB), NOSPLIT, $0-0
	JMP	libc_sysctl(SB)
GLOBL	·sysctlEntry(SB), RODATA, $8
DATA	·sysctlEntry(SB)/8, $sysctlJump<>(SB)

TEXT listPIDsJump<>(SB), NOSPLIT, $0-0
	JMP	libc_proc_listallpids(SB)
GLOBL	·listPIDsEntry(SB), RODATA, $8
DATA	·listPIDsEntry(SB)/8, $listPIDsJump<>(SB)

TEXT pidInfoJump<>(SB), NOSPLIT, $0-0
	JMP	libc_proc_pidinfo(SB)
GLOBL	·pidInfoEntry(SB), RODATA, $8
DATA	·pidInfoEntry(SB)/8, $pidInfoJump<>(SB)
