// What release.ts loads when it has a database to drop.
export { dropFromServer } from './drop.ts'
