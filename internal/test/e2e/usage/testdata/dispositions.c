// Prints the signals that this program started with blocked and ignored.
#include <stdio.h>
#include <string.h>

int main(void) {
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (!strncmp(line, "SigBlk", 6) || !strncmp(line, "SigIgn", 6)) fputs(line, stdout);
}
