/* Relaxes a plate from C, and compares each step with a plain loop. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plate.h"

enum { ROWS = 61, COLUMNS = 47, LEADING = 64, STEPS = 20 };

/* Column-major, with three rows of padding. */
static double grids[2][COLUMNS][LEADING], expected[COLUMNS][LEADING];

static const char *last_error(void) {
    static char text[512];
    text[plate_error(text, sizeof text - 1)] = '\0';
    return text;
}

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "wrong: %s (the last error: %s)\n", what, last_error());
        exit(1);
    }
}

static double relax_in_c(double old[COLUMNS][LEADING], double next[COLUMNS][LEADING]) {
    double largest = 0;
    for (int j = 1; j < COLUMNS - 1; j++) {
        for (int i = 1; i < ROWS - 1; i++) {
            next[j][i] = (old[j][i - 1] + old[j][i + 1] + old[j - 1][i] + old[j + 1][i]) / 4;
            largest = fmax(largest, fabs(next[j][i] - old[j][i]));
        }
    }
    return largest;
}

static void require_error(int leading, const double *old, double *next, const char *words) {
    double change;
    require(plate_relax(ROWS, COLUMNS, leading, old, next, &change) == 1 && strstr(last_error(), words), words);
}

int main(void) {
    for (int j = 0; j < COLUMNS; j++) {
        for (int i = 0; i < LEADING; i++) {
            grids[0][j][i] = grids[1][j][i] = expected[j][i] = sin(i * i + 3 * j);
        }
    }
    double change = 0;
    for (int step = 0; step < STEPS; step++) {
        double(*old)[LEADING] = grids[step % 2], (*next)[LEADING] = grids[1 - step % 2];
        require(plate_relax(ROWS, COLUMNS, LEADING, *old, *next, &change) == 0, "the status");
        require(change == relax_in_c(old, expected), "the largest change");
        require(memcmp(next, expected, sizeof expected) == 0, "the temperatures, the edges or the padding");
    }

    require_error(ROWS - 1, *grids[0], *grids[1], "leading dimension");
    require_error(LEADING, NULL, *grids[1], "null");
    require_error(LEADING, *grids[0], grids[0][1], "overlap");
    grids[0][9][0] = NAN;
    require_error(LEADING, *grids[0], *grids[1], "not finite");
    printf("C: %d steps have the bits of a plain loop, and the last changed a temperature by %.6f\n", STEPS, change);
    return 0;
}
