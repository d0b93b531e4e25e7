executable('life_cycle', 'life_cycle.c', dependencies: lock2_dep, link_language: 'c')
