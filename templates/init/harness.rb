# Gives this process, and each of Rails' parallel workers, its own copy of the stack's seeded databases.
# Require it before config/environment, so that the app boots with their addresses.

# A suite that runs services shares their data, so its tests get no copies.
return unless %w[database none].include?(ENV.fetch("HARNESS_TEST_STACK", "database"))

require_relative "../config/boot"
require "active_support/lazy_load_hooks"
require "json"
require "pathname"
require "shellwords"
require "uri"

module Harness
  class << self
    # Starts `harness db`. The copies end with this process, however that ends.
    def take
      script = Pathname(__dir__).ascend.map { |folder| folder.join("bin/harness").to_s }.find { |file| File.exist?(file) }
      command = ENV["HARNESS_COMMAND"]&.shellsplit || [script || "harness"]
      @db, @pid = IO.popen([*command, "db"], "r+", chdir: __dir__), Process.pid
      answer = read
      answer["unset"].each { |name| ENV.delete(name) }
      answer["env"].each do |name, value|
        earlier = ENV[name]
        (@earlier_redis ||= {})[URI(earlier)] = name if earlier&.match?(%r{\Arediss?://\S+\z}) && earlier != value
        ENV[name] = value
      end
      @urls = answer["urls"]
    end

    def drop
      return unless @pid == Process.pid
      @db.puts("drop")
      @db.close
    end

    # What a test's transaction has rolled back needs no reset, and so keeps its fixtures.
    def reset(rolled_back:)
      return unless Thread.current == Thread.main # Tests that run in threads share one copy.
      names = @urls.keys - (rolled_back ? configs.flat_map { |config| names_for(config) } : [])
      return if names.empty?
      @db.puts("reset #{names.join(" ")}")
      read
    end

    def copy?(config) = names_for(config).any?

    def take_for_worker
      # Rails' workers would wait for ever for a parent that was killed.
      Thread.new(@pid) { |parent| sleep 0.5 while Process.ppid == parent; exit!(1) }
      @db.close
      take
      at_exit { drop }
      move_app
    end

    # Points an app that has booted, as a forked worker has, at this process's copies.
    def move_app
      fresh = ActiveRecord::DatabaseConfigurations.new(Rails.application.config.database_configuration)
      configs.zip(configs(fresh)).each do |config, moved|
        next unless copy?(moved)
        config.instance_variable_set(:@configuration_hash, moved.configuration_hash)
        config.define_singleton_method(:_database=) { |_| }
      end
      ActiveRecord::Base.connection_handler.connection_pool_list(:writing).each(&:disconnect!)
      redis4 = Redis::Client if defined?(Redis::VERSION) && Redis::VERSION.to_i < 5
      ObjectSpace.each_object(redis4.prepend(Redis4), &:disconnect) if redis4
      ObjectSpace.each_object(RedisClient.prepend(Redis5), &:close) if defined?(RedisClient)
    end

    # This process's URL for a Redis that the app was given earlier.
    def redis_url(host, port, number)
      on_server = (@earlier_redis || {}).select { |url, _| url.host == host && (url.port || 6379) == port }
      _, name = on_server.find { |url, _| url.path.delete("/").to_i == number }
      name ? URI(ENV[name]) : on_server.values.first&.then { |first| URI(ENV[first]).merge("/#{number}") }
    end

    private

    def configs(all = ActiveRecord::Base.configurations) = all.configurations.select { |one| one.env_name == Rails.env }

    def names_for(config)
      database, port = config.database.to_s.delete_prefix("/"), config.configuration_hash[:port] || ENV["PGPORT"]
      @urls.keys.select do |name|
        url = @urls[name]
        url.start_with?("file:") ? url == "file:/#{database}" : [URI(url).path, URI(url).port || port.to_i] == ["/#{database}", port.to_i]
      end
    end

    def read
      answer = JSON.parse(@db.gets || raise("harness db has ended"))
      error = answer["error"] or return answer
      raise [error["message"], *error["detail"], *error["hint"]].join("\n")
    end
  end

  # Rails would otherwise derive NAME-0 and NAME-1, and load the schema over the seed.
  module Tasks
    def schema_up_to_date?(config, *) = Harness.copy?(config) || super
    def reconstruct_from_schema(config, *) = Harness.copy?(config) || super
  end

  module Workers
    def after_fork
      Harness.take_for_worker
      super
    end
  end

  module Fixtures
    def teardown_fixtures
      super
      Harness.reset(rolled_back: run_in_transaction?)
      ActiveRecord::TestFixtures.class_variable_get(:@@already_loaded_fixtures).clear unless run_in_transaction?
    end
  end

  # Sidekiq, the cache and the app's own clients have kept the address from the boot.
  module Redis4
    def connect
      if (url = Harness.redis_url(host, port, db))
        @options.update(host: url.host, port: url.port || port, password: url.password || password, db: url.path[1..].to_i)
        @connector = ::Redis::Client::Connector.new(@options)
      end
      super
    end
  end

  module Redis5
    private def connect
      if !config.sentinel? && (url = Harness.redis_url(config.host, config.port, config.db))
        moved = ::RedisClient::Config.new(url: url.to_s, protocol: config.protocol)
        %i[host port db password connection_prelude].each { |key| config.define_singleton_method(key) { moved.send(key) } }
      end
      super
    end
  end
end

Harness.take
# A task that runs before the tests, such as Tailwind's build, may have booted the app already.
Harness.move_app if defined?(Rails.application) && Rails.application&.initialized?

if defined?(RSpec)
  at_exit { Harness.drop }
else
  require "minitest"
  Minitest.after_run { Harness.drop }
end

ActiveSupport.on_load(:active_record) do
  require "active_support/testing/parallelization"
  ActiveSupport::Testing::Parallelization::Worker.prepend(Harness::Workers)
  ActiveRecord::Tasks::DatabaseTasks.singleton_class.prepend(Harness::Tasks)
  ActiveRecord::TestFixtures.prepend(Harness::Fixtures)
end
