add_folder(x86 USES base system::ipt)
