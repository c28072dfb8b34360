export const NAME = 'technocore-mcp';
export const VERSION = '0.1.0';
