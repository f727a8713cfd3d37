"""A program on PicoRV32: compiled with GCC, run in Icarus, and dumped at the core's ports."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pythondata_cpu_picorv32
from hdl_dumps import run_icarus

from bitbayes.support.tools import run_program

CORE = Path(pythondata_cpu_picorv32.data_location, "picorv32.v")
COMPILER = "riscv64-unknown-elf-gcc"

# RV32I with a barrel shifter, and without counters, traps on errors or interrupts. The look-ahead
# interface reads a synchronous SRAM without wait states.
TOP = """\
module cpu (
    input clk, resetn, input [31:0] read_data,
    output read, write, trap, output [31:0] address, write_data, output [3:0] strobes
);
  picorv32 #(
      .ENABLE_COUNTERS(0), .ENABLE_COUNTERS64(0), .BARREL_SHIFTER(1), .CATCH_MISALIGN(0),
      .CATCH_ILLINSN(0)
  ) core (
      .clk(clk), .resetn(resetn), .trap(trap), .mem_ready(1'b1), .mem_rdata(read_data),
      .mem_la_read(read), .mem_la_write(write), .mem_la_addr(address), .mem_la_wdata(write_data),
      .mem_la_wstrb(strobes), .pcpi_wr(1'b0), .pcpi_rd(32'b0), .pcpi_wait(1'b0),
      .pcpi_ready(1'b0), .irq(32'b0)
  );
endmodule
"""
BENCH = """\
`timescale 1ns/1ps
module bench;
  reg clk = 0, resetn = 0;
  reg [31:0] memory [0:WORD_COUNT - 1], read_data = 0;
  wire read, write, trap;
  wire [31:0] address, write_data;
  wire [3:0] strobes;
  integer reads = 0, writes = 0, lane;
  cpu dut (.*);
  always #5 clk = !clk;
  initial begin
    $readmemh("image.hex", memory);
    $dumpfile("dump.vcd"); $dumpvars(1, dut);
    repeat (2) @(posedge clk);
    resetn <= 1;
  end
  always @(posedge clk) begin
    if (read) begin read_data <= memory[address >> 2]; reads = reads + 1; end
    if (write && address[31]) $display("output %0d", write_data);
    else if (write) begin
      writes = writes + 1;
      for (lane = 0; lane < 4; lane = lane + 1)
        if (strobes[lane]) memory[address >> 2][8 * lane +: 8] <= write_data[8 * lane +: 8];
    end
    if (resetn && trap) begin $display("accesses %0d %0d", reads, writes); $finish; end
  end
endmodule
"""
RUNTIME = r"""
#include <stdint.h>
#define OUTPUT (*(volatile uint32_t *)-4)
__asm__(".section .start, \"ax\"\n la sp, stack_top\n call main\n ebreak\n .text");
"""
LINKER_SCRIPT = """\
SECTIONS {
  .image 0 : { *(.start) *(.text*) *(.*rodata*) *(.*data*) *(.*bss*) . = ALIGN(4); }
  stack_top = . + 4 * STACK_WORDS;
}
"""


class Execution(NamedTuple):
    sources: list[Path]  # with the top-level module `cpu`
    dump: Path
    outputs: list[int]  # the values written to OUTPUT
    word_count: int  # of code, data and stack
    read_count: int  # including instruction fetches
    write_count: int


def run_c_program(directory, source, stack_words=64):
    """Compile the C text `source`, which writes its results to OUTPUT, and run it at 100 MHz."""
    (directory / "main.c").write_text(RUNTIME + source)
    (directory / "link.ld").write_text(LINKER_SCRIPT.replace("STACK_WORDS", str(stack_words)))
    flags = ["-march=rv32i", "-mabi=ilp32", "-O3", "-ffreestanding", "-nostdlib", "-Tlink.ld"]
    run_program([COMPILER, *flags, "main.c", "-o", "main.elf"], directory)
    objcopy = COMPILER.replace("gcc", "objcopy")
    run_program([objcopy, "-O", "binary", "main.elf", "image.bin"], directory)
    words = [*np.fromfile(directory / "image.bin", "<u4"), *[0] * stack_words]
    (directory / "image.hex").write_text("".join(f"{word:08x}\n" for word in words))
    (directory / "cpu.v").write_text(TOP)
    (directory / "bench.v").write_text(BENCH.replace("WORD_COUNT", str(len(words))))
    log = run_icarus(directory, ["bench.v", "cpu.v", CORE], "-s", "bench")
    outputs = list(map(int, re.findall(r"output (\d+)", log)))
    accesses = map(int, re.search(r"accesses (\d+) (\d+)", log).groups())
    sources = [directory / "cpu.v", CORE]
    return Execution(sources, directory / "dump.vcd", outputs, len(words), *accesses)
