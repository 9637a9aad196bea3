/* HWASan gives each global a tag, even in the symbol table. No code here is checked, so it needs no runtime. */
#include <stdlib.h>

int counter = 41, *to_counter = &counter;
static int hidden[2] = {5, 6};
int *to_hidden = &hidden[1];

#pragma clang attribute push(__attribute__((no_sanitize("hwaddress"))), apply_to = function)
void __hwasan_init(void) {}
int main(void) { abort(); }
#pragma clang attribute pop
