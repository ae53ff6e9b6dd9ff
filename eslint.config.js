import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "data/", "clients/js/types/", "examples/phaser/dist/"] },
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
  {
    files: ["clients/js/zonecast.js", "clients/js/zonecast/**"],
    // The SDK runs in both, so it may rely only on what they share.
    languageOptions: { globals: globals["shared-node-browser"] },
  },
  {
    files: ["**/page/**", "server/console/**"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["clients/js/test/**", "tools/bench/**", "scripts/**", "tests/examples/**", "*.js"],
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
