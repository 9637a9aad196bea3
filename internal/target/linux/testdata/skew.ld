SECTIONS {
  .tdata ALIGN(256) + 8 : { *(.tdata .tdata.*) }
  .tbss : { *(.tbss .tbss.*) }
} INSERT AFTER .data;
