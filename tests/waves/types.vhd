library ieee;
use ieee.std_logic_1164.all;

entity leaf is
    port (part : in std_logic_vector(3 downto 0));
end entity;

architecture empty of leaf is
begin
end architecture;

library ieee;
use ieee.std_logic_1164.all;

entity types is
end entity;

architecture bench of types is
    type phase is (idle, busy);
    type pair is record
        valid : bit;
        count : integer;
    end record;
    type open_pair is record
        data : std_logic_vector;
    end record;
    type memory is array (natural range <>) of std_logic_vector;
    type grid is array (0 to 1, 1 downto 0) of boolean;

    signal wide : std_logic_vector(11 downto 0) := x"abc";
    signal rising : std_logic_vector(0 to 3) := "1HLZ";
    signal nothing : std_logic_vector(0 downto 1);
    signal state : phase;
    signal both : pair := ('0', -2);
    signal loose : open_pair(data(1 downto 0)) := (data => "10");
    signal words : memory(2 downto 1)(3 downto 0) := (x"2", x"1");
    signal flags : grid := ((true, false), (false, true));
    signal level : real := 1.5;
    signal delay : time := 3 fs;
    signal text : string(1 to 3) := "a b";
begin
    parts : for i in 0 to 2 generate
        u : entity work.leaf port map (wide(4 * i + 3 downto 4 * i));
    end generate;

    wide <= x"123" after 10 ns;
    state <= busy after 20 ns;
    both <= ('1', 300) after 20 ns;
    level <= -0.25 after 30 ns;
end architecture;
