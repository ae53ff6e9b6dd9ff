export default {
  // Relative links, so that the built page can be served under any path.
  base: "./",
  build: {
    // The SDK is awaited at the top level of a module.
    target: "es2022",
    // Phaser comes as one large module, which takes long to shake and loses next to nothing.
    rollupOptions: { treeshake: false },
    chunkSizeWarningLimit: 2500,
  },
  server: { proxy: { "/ws": { target: "http://127.0.0.1:7777", ws: true } } },
};
