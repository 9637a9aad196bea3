/* interposer.c takes over all of these but "alone". */
__thread long both, unused, alone;
long data;

long sum(void) { return both + alone + data; }
