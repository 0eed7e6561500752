! The Fortran counterpart of ga_client.c. It starts through TCGMSG, as NWChem does.
program ga_client
  implicit none
#include "mafdecls.fh"
#include "global.fh"
#include "tcgmsg.fh"
  integer, parameter :: n = 48, tile = 8, tiles = n / tile
  double precision :: pattern(n, n), whole(n, n)
  integer :: me, nproc, source, i, j, checks

  call pbeginf()
  call ga_initialize()
  checks = 0
  call expect(ma_init(MT_DBL, 1000000, 1000000), 'ma_init')
  me = ga_nodeid()
  nproc = ga_nnodes()
  pattern = reshape([((dble(mod(i * 7 + j * 3, 11) - 5), i = 1, n), j = 1, n)], [n, n])
  source = create(ga_pgroup_get_world())
  if (me == nproc - 1) call ga_put(source, 1, n, 1, n, pattern, n)
  call ga_sync()

  call test_task_loop()
  call test_patch_across_owners()
  call test_scatter_and_gather()
  call test_process_groups()
  call test_ghost_cells()
  call test_mirrored_array()
  call test_matrix_multiply()

  call ga_igop(1, checks, 1, '+')
  call ga_terminate()
  if (me == 0) print '(a, i0, a)', 'PASSED ', checks, ' checks'
  flush(6)
  call pend()

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) call ga_error('FAILED ' // what, 1)
    checks = checks + 1
  end subroutine

  integer function create(group)
    integer, intent(in) :: group
    call expect(nga_create_config(MT_DBL, 2, [n, n], 'array', [0, 0], group, create), 'create')
    call ga_zero(create)
  end function

  ! Compares all of an array, and destroys it.
  subroutine expect_content(array, content, what)
    integer, intent(in) :: array
    double precision, intent(in) :: content(n, n)
    character(*), intent(in) :: what
    call ga_get(array, 1, n, 1, n, whole, n)
    call expect(all(whole == content), what)
    call expect(ga_destroy(array), 'destroy')
  end subroutine

  subroutine test_task_loop()
    integer :: sums, task, row, column
    sums = create(ga_pgroup_get_world())
    do
      task = nxtval(nproc)
      if (task >= 3 * tiles * tiles) exit
      row = mod(task, tiles) * tile + 1
      column = mod(task / tiles, tiles) * tile + 1
      call ga_get(source, row, row + tile - 1, column, column + tile - 1, whole, n)
      whole = 2 * whole
      call ga_acc(sums, row, row + tile - 1, column, column + tile - 1, whole, n, 1d0)
      whole = 0
    end do
    task = nxtval(-nproc)
    call ga_sync()
    call expect_content(sums, 6 * pattern, 'task loop')
  end subroutine

  subroutine test_patch_across_owners()
    integer :: array
    double precision :: content(n, n)
    array = create(ga_pgroup_get_world())
    content = 0
    content(5:40, 7:44) = pattern(5:40, 7:44)
    call ga_acc(array, 5, 40, 7, 44, content(5, 7), n, 0.5d0)
    call ga_sync()
    call expect_content(array, 0.5d0 * nproc * content, 'patch')
  end subroutine

  subroutine test_scatter_and_gather()
    integer :: array, k, rows(3 * n), columns(3 * n)
    double precision :: values(3 * n), seen(3 * n)
    array = create(ga_pgroup_get_world())
    rows = [(mod(k * 5, n) + 1, k = 1, 3 * n)]
    columns = [(mod(k * 11, n) + 1, k = 1, 3 * n)]
    values = rows
    call ga_scatter_acc(array, values, rows, columns, 3 * n, 1d0)
    call ga_sync()
    call ga_gather(array, seen, rows, columns, 3 * n)
    call expect(all(seen == 3 * nproc * values), 'scatter and gather')
    call expect(ga_destroy(array), 'destroy')
  end subroutine

  subroutine test_process_groups()
    integer :: group, array, count, rank
    count = (nproc + 1 - mod(me, 2)) / 2
    group = ga_pgroup_create([(rank, rank = mod(me, 2), nproc - 1, 2)], count)
    array = create(group)
    call ga_acc(array, 1, n, 1, n, pattern(1, 1), n, 1d0)
    call ga_pgroup_sync(group)
    call expect_content(array, count * pattern, 'groups')
    call expect(ga_pgroup_destroy(group), 'destroy group')
  end subroutine

  subroutine test_ghost_cells()
    integer :: array, low(2), high(2), extent(2), leading(1), at
    call expect(nga_create_ghosts(MT_DBL, 2, [n, n], [1, 1], 'ghosts', [0, 0], array), 'ghosts')
    if (me == 0) call ga_put(array, 1, n, 1, n, pattern, n)
    call ga_update_ghosts(array)
    call nga_distribution(array, me, low, high)
    call nga_access_ghosts(array, extent, at, leading)
    call expect_ghosts(dbl_mb(at), leading(1), extent, low)
    call expect(ga_destroy(array), 'destroy')
  end subroutine

  subroutine expect_ghosts(patch, leading, extent, low)
    integer, intent(in) :: leading, extent(2), low(2)
    double precision, intent(in) :: patch(leading, *)
    integer :: row, column
    do column = 1, extent(2)
      do row = 1, extent(1)
        call expect(patch(row, column) == &
                    pattern(modulo(low(1) + row - 3, n) + 1, modulo(low(2) + column - 3, n) + 1), 'ghost cell')
      end do
    end do
  end subroutine

  subroutine test_mirrored_array()
    integer :: array
    array = create(ga_pgroup_get_mirror())
    call ga_acc(array, 1, n, 1, n, pattern(1, 1), n, 1d0)
    call ga_merge_mirrored(array)
    call expect_content(array, nproc * pattern, 'mirrored')
  end subroutine

  subroutine test_matrix_multiply()
    integer :: array
    array = create(ga_pgroup_get_world())
    call ga_dgemm('N', 'N', n, n, n, 1d0, source, source, 0d0, array)
    call expect_content(array, matmul(pattern, pattern), 'multiply')
  end subroutine

end program
