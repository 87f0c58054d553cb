<template>
  <p role="alert">{{ trouble }}</p>
</template>

<script>
module.exports = {
  data: () => ({ trouble: "" }),
  async mounted() {
    try {
      const app = await import(`${location.origin}${solara.rootPath}/forager/web/app.js`);
      await app.start(solara.cdn);
    } catch (error) {
      document.querySelector(".fg-app")?.remove();
      this.trouble = `The page could not start (${error}). Trying again…`;
      setTimeout(() => location.reload(), 3000);
    }
  },
};
</script>
