/* The functions of plate.rs. */
#ifndef PLATE_H
#define PLATE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Writes one step of Jacobi's method from `old` to the interior of `next`, and the largest change to `change`.
   Both arrays are column-major: element (i, j) is at `i + j * leading`. It returns 0, or 1 after an error. */
int plate_relax(int rows, int columns, int leading, const double *old, double *next, double *change);

/* Copies as much as fits of this thread's last error to `text`, with no terminator, and returns the bytes copied. */
int plate_error(char *text, int room);

#ifdef __cplusplus
}
#endif

#endif
