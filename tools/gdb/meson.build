install_data('lock2_gdb.py', install_dir: get_option('datadir') / 'lock2')
