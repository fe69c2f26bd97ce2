// CommonJS, because `require` is the only import that is both lazy and synchronous. Many hooks parse no YAML.
/** @returns {typeof import("yaml")} */
exports.loadYaml = () => require("yaml");
