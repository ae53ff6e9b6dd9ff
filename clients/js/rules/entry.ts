// The functions that the engine calls, and the way from each to the game's own code.

import { Context, type Messages } from "./context.js";
import { type AnyOptions, describe, kindsOf } from "./describe.js";
import { Game, type Login } from "./game.js";
import { hostOf, refuse } from "./host.js";
import type { Edit, EditMail } from "./migration.js";
import type { Id } from "./units.js";
import { Request, Response, WorldClient } from "./web.js";

type State = Record<string, unknown>;
type AnyHandler = (me: State, ...rest: unknown[]) => unknown;

const host = hostOf<{ field(name: string): unknown }>();
const ctx = new Context<Messages>();

/** Gives `me` a large field that is fetched only if the handler uses it. */
function defer(me: State, name: string): void {
  const settle = (value: unknown): unknown => Object.defineProperty(me, name, { value, writable: true })[name];
  Object.defineProperty(me, name, { get: () => settle(host("field", [name])), set: settle, enumerable: true, configurable: true });
}

export function entryOf(game: unknown): object {
  if (!(game instanceof Game)) throw new TypeError("rules/main.ts has to end with `export default game({ ... })`");
  const options = game.options as AnyOptions;
  const kinds = new Map(kindsOf(options).map((kind) => [kind.name, kind.options as Record<string, unknown>]));
  const find = (kind: string, option: string, name: string | null): AnyHandler | undefined => {
    const found = kinds.get(kind)?.[option];
    return (name === null ? found : (found as State | undefined)?.[name]) as AnyHandler | undefined;
  };
  const replies = game.declared.replies ?? {};
  const step = (number: number, index: number): unknown => options.migrations?.[number]?.steps[index]?.run;

  return {
    describe: (): object => describe(game.declared, options),

    /** Runs `option` of a kind, or the handler `name` there, and returns the fields that may have changed. */
    handle(kind: string, option: string, name: string | null, data: unknown, me: State, large: string[]): State {
      const handler = find(kind, option, name);
      if (!handler && option === "mail") refuse(`a ${kind} takes no \`${name}\``);
      if (!handler && option === "returned") refuse(`a ${kind} takes no \`${name}\` back`);
      for (const field of large) defer(me, field);
      const takesGoods = option === "trade" && (name === "pay" || name === "receive");
      const returned = takesGoods ? handler?.(me, data) : handler?.(me, ctx, data);
      if (returned !== undefined && option === "commands" && Object.hasOwn(replies, name ?? "")) ctx.reply(returned);
      for (const field of large) if (Object.getOwnPropertyDescriptor(me, field)?.get) delete me[field];
      return me;
    },

    /** Where a handler starts, as a frame of a stack. QuickJS gives functions these. */
    locate(kind: string, option: string, name: string | null): string {
      const { fileName, lineNumber, columnNumber } = Object(find(kind, option, name));
      return `at ${fileName}:${lineNumber}:${columnNumber}`;
    },

    login(login: Omit<Login, "read">, singletons: Record<string, never>): void {
      options.onLogin?.({ ...login, read: (kind) => singletons[kind.name] ?? null });
    },

    migrateEntity: (number: number, index: number, id: Id, fields: State): State | null =>
      (step(number, index) as Edit)(fields, id) === "delete" ? null : fields,

    migrateMail(number: number, index: number, data: unknown): unknown {
      const mail = (step(number, index) as EditMail)(data);
      return mail && [mail[0], mail[1]];
    },

    route(path: string, request: object): object {
      try {
        const response = options.routes?.[path]?.(Object.assign(new Request(), request), new WorldClient());
        if (!(response instanceof Response)) throw new TypeError(`the route ${path} has to return a Response`);
        return { ...response };
      } catch (thrown) {
        if (thrown instanceof Response) return { ...thrown };
        throw thrown;
      }
    },
  };
}
