! Three OpenMP threads each fill their threadprivate variables, and rest inside a procedure.
module grid
  implicit none
  type point
    integer :: x
    real(8), allocatable :: weights(:)
    character(len=:), allocatable :: tag
    integer, pointer :: link => null()
  end type
  type, extends(point) :: point3
    integer :: z
  end type
  type pair
    integer :: a, b
  end type
  type card
    integer :: rank(0:1)
    character(len=3) :: suit
    integer, allocatable :: extra(:)
  end type
  integer :: number, cells(5), around(-2:2), none(0), m(2,-1:1), cube(2,2,2), time
  integer, target :: big(10)
  character(len=8) :: title
  character(len=3) :: names(2)
  character(len=2, kind=4) :: wide
  character(len=:), allocatable :: text, no_text, texts(:)
  logical :: flag
  complex :: wave
  real(16) :: quad
  integer, allocatable :: field(:,:), never(:), freed(:), empty(:), single, no_single
  integer, pointer :: backward(:) => null(), nowhere(:) => null(), seconds(:) => null()
  type(point3) :: spot
  type(pair), target :: pairs(3)
  class(pair), allocatable :: poly, polys(:), no_poly
  type(card) :: cards(3)
  !$omp threadprivate(number, cells, around, none, m, cube, time, big, title, names, wide, text, no_text, texts, flag)
  !$omp threadprivate(wave, quad, field, never, freed, empty, single, no_single, backward, nowhere, seconds, spot, pairs, poly)
  !$omp threadprivate(polys, no_poly, cards)
contains
  subroutine fill(n)
    integer :: n, i
    number = n
    time = 70 + n
    cells = [10, 20, 30, 40, 50 + n]
    around = [-2, -1, n, 1, 2]
    m = reshape([(i + 10*n, i = 1, 6)], [2, 3])
    cube = reshape([(i, i = 1, 8)], [2, 2, 2])
    big = [(i, i = 1, 10)]
    title = 'hello' // achar(48 + n)
    names = ['abc', 'de ']
    wide = char(955, 4) // 4_'x'
    text = repeat('t', n + 1)
    texts = ['ab', 'cd']
    flag = n == 1
    wave = cmplx(1.5, n)
    quad = 2.5_16
    allocate(field(0:1, 5:6 + n), freed(3), empty(3:2), single)
    field = reshape([(i, i = 1, size(field))], shape(field))
    deallocate(freed)
    single = 40 + n
    backward => big(9:1:-3)
    pairs = [pair(1, 2), pair(3, 4), pair(5, n)]
    seconds => pairs%b
    spot%x = n
    spot%z = 9
    spot%weights = [0.5d0, 1.5d0]
    spot%tag = 'tag' // text
    poly = pair(7, n)
    allocate(polys, source = pairs)
    cards = [card([1, 2], 'abc', [0]), card([3, 4], 'def', [0]), card([5, n], 'ghi', [0])]
    call tell('number', number)
    call tell('time', time)
    call tell('grid::cells(5)', cells(5))
    call tell('AROUND(-2)', around(-2))
    call tell('m(2,0)', m(2,0))
    call tell('cube(2,1,2)', cube(2,1,2))
    call tell('field(1,6)', field(1,6))
    call tell('backward(3)', backward(3))
    call tell('seconds(3)', seconds(3))
    call tell('Pairs(2)%B', pairs(2)%b)
    call tell('spot%x', spot%x)
    call tell('poly%b', poly%b)
  end subroutine

  subroutine work(n, rows, explicit, shaped, sized, word, missing)
    integer :: n, rows, explicit(rows, 0:2), shaped(:), sized(2, *)
    character(len=*) :: word
    integer, optional :: missing
    integer :: automatic(rows)
    integer, allocatable :: local(:)
    integer, save :: calls
    character(len=:), allocatable, save :: memo
    integer :: steps, last(2)
    real(8) :: dt
    common /state/ steps, dt, last
    !$omp threadprivate(calls, memo, /state/)
    automatic = n
    local = [n, 8]
    calls = 5 + n
    memo = 'memo' // word
    steps = 100 + n
    dt = 0.25d0
    last = [3, n]
    call tell('work::calls', calls)
    call tell('steps', steps)
    call tell('state::last(2)', last(2))
    call rest(n)
    call tell(word // memo, explicit(1, 1) + shaped(1) + sized(1, 1) + automatic(1) + local(1))
    if (present(missing)) call tell('missing', missing)
  end subroutine
end module

module other
  integer :: cells = 77
end module

subroutine run(n)
  use grid, only: fill, work, m, big, renamed => around
  use other
  integer :: n
  integer :: plain, shared(2)
  common /both/ plain, shared
  shared = [4, 5]
  call fill(n)
  call work(n, 2, m, big(2:8:3), m, 'word')
  call tell('renamed', renamed(0) + cells)
end subroutine

program solver
  use omp_lib
  !$omp parallel num_threads(3)
  call run(omp_get_thread_num())
  !$omp end parallel
end program
