// Ascending, offset and negative ranges, aliases, array words, a real and unknown values.
`timescale 1ns / 1ps
module child (input [0:3] up, input bit_in);
endmodule

module ranges;
  reg clk = 0;
  reg [0:3] up = 0;
  reg [9:2] offset = 0;
  reg [2:-3] fixed = 1;
  reg [0:0] single = 0;
  reg [99:0] wide = 1;
  reg [3:0] words[0:1];
  reg \escaped[3] = 0;
  real level = 0.1;
  integer count = 0;
  child inner (.up(up), .bit_in(clk));

  always #5 clk = !clk;
  always @(posedge clk) begin
    up <= up + 1;
    offset <= offset + 37;
    fixed <= fixed * 3;
    single <= !single;
    wide <= wide * 12345;
    words[count%2] <= up;
    \escaped[3] <= up[3];
    level <= level + 0.1;
    count <= count + 1;
  end

  initial begin
    $dumpfile("dump.out");
    $dumpvars;
`ifndef VERILATOR
    $dumpvars(0, words[0], words[1]);
    #42 $dumpoff;
    #20 $dumpon;
    #10 offset = 8'b01xz_zx10;
    #20 $dumpflush;  // starts another FST block
`endif
    #100 $finish;
  end
endmodule
