sqlite_scores = executable('sqlite_scores', 'sqlite_scores.c', 'sqlite_mutexes.c',
  dependencies: [lock2_dep, dependency('sqlite3')])
test('SQLite', sqlite_scores, suite: 'examples')

sdl_game = executable('sdl_game', 'sdl_game.c', dependencies: dependency('sdl2', include_type: 'system'))
test('SDL2 under the preload', find_program('sdl_under_preload.sh'), args: [lock2_preload, sdl_game], suite: 'examples')

frame_loop = executable('frame_loop', 'frame_loop.cpp', dependencies: [lock2_dep, dependency('benchmark')])
test('frame loop', frame_loop, suite: 'examples', is_parallel: false, timeout: 300)
