! The functions of plate.rs.
module plate
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int
    implicit none
    private
    public :: plate_relax, last_error

    interface
        ! Writes one step of Jacobi's method from `old` to the interior of `next`, and the largest change to `change`.
        ! It returns 0, or 1 after an error.
        integer(c_int) function plate_relax(rows, columns, leading, old, next, change) bind(c)
            import
            integer(c_int), value :: rows, columns, leading
            real(c_double), intent(in) :: old(leading, *)
            real(c_double), intent(inout) :: next(leading, *)
            real(c_double), intent(out) :: change
        end function

        integer(c_int) function plate_error(text, room) bind(c)
            import
            character(kind=c_char), intent(out) :: text(*)
            integer(c_int), value :: room
        end function
    end interface

contains

    ! The message of this thread's last error.
    function last_error() result(message)
        character(:), allocatable :: message
        character(512, c_char) :: text
        integer :: length
        length = plate_error(text, len(text))
        message = text(:length)
    end function
end module
