export const TABLES: Record<string, unknown>;
