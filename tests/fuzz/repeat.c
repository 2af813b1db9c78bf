/* In place of libFuzzer: gives a target each file that is named. */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
    static uint8_t contents[1 << 20];
    for (int k = 1; k < argc; k++) {
        FILE *file = fopen(argv[k], "rb");
        if (!file) {
            perror(argv[k]);
            return EXIT_FAILURE;
        }
        size_t size = fread(contents, 1, sizeof contents, file);
        fclose(file);
        fprintf(stderr, "%s\n", argv[k]);
        LLVMFuzzerTestOneInput(contents, size);
    }
    return argc < 2;
}
