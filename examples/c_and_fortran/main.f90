! Relaxes a plate from Fortran, and compares each step with an array expression.
program main
    use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
    use, intrinsic :: iso_c_binding, only: c_double
    use plate
    implicit none

    ! The plate is the first 61 of 64 rows.
    integer, parameter :: m = 61, n = 47, leading = 64, steps = 20
    real(c_double) :: old(leading, n), next(leading, n), expected(leading, n), change
    integer :: i, j, step

    do concurrent (i = 1:leading, j = 1:n)
        old(i, j) = sin(real((i - 1)**2 + 3 * (j - 1), c_double))
    end do
    next = old
    expected = old
    do step = 1, steps
        if (plate_relax(m, n, leading, old, next, change) /= 0) error stop last_error()
        expected(2:m-1, 2:n-1) = (((old(1:m-2, 2:n-1) + old(3:m, 2:n-1)) + old(2:m-1, 1:n-2)) + old(2:m-1, 3:n)) / 4
        if (any(next /= expected)) error stop 'wrong: the temperatures, the edges or the padding'
        if (change /= maxval(abs(next - old))) error stop 'wrong: the largest change'
        old = next
    end do
    print '(a, i0, a, f8.6)', 'Fortran: ', steps, &
        ' steps have the bits of an array expression, and the last changed a temperature by ', change

    old(1, 10) = ieee_value(change, ieee_quiet_nan)
    if (plate_relax(m, n, leading, old, next, change) /= 1) error stop 'wrong: the status after a NaN'
    if (index(last_error(), 'not finite') == 0) error stop 'wrong: the message after a NaN'
end program
