import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target/", "data/", "clients/js/types/", "clients/js/zonecast.min.js", "examples/phaser/dist/"] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-throw-literal": "error",
    },
  },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    files: ["**/*.ts"],
    rules: { "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }] },
  },
  {
    // It tests types, with those that `schema` writes.
    files: ["tests/package/typed.ts"],
    rules: { "@typescript-eslint/no-unused-expressions": "off", "@typescript-eslint/no-empty-object-type": "off" },
  },
  {
    // A route can throw its response.
    files: ["**/rules/**/*.ts"],
    rules: { "no-throw-literal": "off" },
  },
  {
    files: ["clients/js/zonecast.js", "clients/js/zonecast/**"],
    // The SDK runs in both, so it may rely only on what they share.
    languageOptions: { globals: globals["shared-node-browser"] },
  },
  {
    files: ["**/page/**", "server/console/**", "server/src/dev/**"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["clients/js/test/**", "tools/bench/**", "scripts/**", "tests/examples/**", "*.js"],
    languageOptions: { globals: globals.node },
  },
  {
    // A file with no extension is checked only if it is named.
    files: ["npm/**", "scripts/pack"],
    languageOptions: { globals: globals.node },
  },
  {
    files: ["tools/bench/sdk/feel/**"],
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^_$" }] },
  },
  {
    // Browser tests run in Node and hand functions to the page.
    files: ["tests/browser/**", "tests/package/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
