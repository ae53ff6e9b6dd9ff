// Written by the game's `schema` command. Use it as `connect<Game>(url)`.

export type Game = {
  kinds: {
    player: {
      wounds: number;
    };
    wolf: {
      wounds: number;
    };
  };
  shared: { [key in never]: never };
  player: "player";
  owner: {
    gold: number;
  };
  commands: {
    fire: { at: IVec2 };
  };
  replies: { [key in never]: never };
  events: {
    announcement: { text: string };
    chat: { id: number; name: string; to: Channel; text: string };
    muted: { reason: string; until: number | bigint | null };
    unmuted: null;
  };
};

export type IVec2 = [number, number];

export type Channel = { player: string } | "nearby" | "party" | { group: string } | "world";
