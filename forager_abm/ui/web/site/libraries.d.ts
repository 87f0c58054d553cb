// The site's import map gives these. They are fetched only when a site is built.
declare module "@codemirror/*";
declare module "echarts";
